# The two-tower baseline, on the data that --data names: Pseudo-Q's ResNet-50 with DETR's encoder,
# and BERT, under six YORO layers. Its losses and image size are yoro-base's.
extends: yoro-base
epochs: 20
batch_size: 256
device_batch_size: 16
clip_norm: 1
validations: 20
paper:
  model: pseudo-q
  detr: facebook/detr-resnet-50
  bert: google-bert/bert-base-uncased
  tower_rate: 0.1
