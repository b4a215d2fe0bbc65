"""The parts of the proposals and detection pages."""
