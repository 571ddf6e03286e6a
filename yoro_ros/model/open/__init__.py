"""The stem and head of `yoro-open`, built on OWL-ViT's towers."""
