"""Which picture, and what is in it?"""

from vision.ui import viewer
from vision.ui.page import header

picture = header("home")
viewer.show(picture, [viewer.object_layer(picture.objects)], key="home")
