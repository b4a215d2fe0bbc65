import timm
import torch

from vision.backbones import create_backbone
from vision.downloads import fetch_weights


def test_dinov2_loaded_the_quick_way_is_timms_own():
    name = "vit_small_patch14_reg4_dinov2.lvd142m"
    overlay = {"file": str(fetch_weights(name))}
    theirs = timm.create_model(name, True, pretrained_cfg_overlay=overlay, img_size=56)
    batch = torch.randn(1, 3, 56, 56)
    torch.testing.assert_close(create_backbone(name, img_size=56)(batch), theirs(batch))
