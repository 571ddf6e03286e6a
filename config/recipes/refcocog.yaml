# Fine-tuning on RefCOCOg (UMD split). MDETR's files mark the words that name each object.
extends: yoro-base
after: pretrain
data:
  - datasets/OpenSource/finetune_refcocog_train.json
  - datasets/OpenSource/finetune_refcocog_val.json
  - datasets/OpenSource/finetune_refcocog_test.json
epochs: 10  # paper: 40
batch_size: 256  # paper: 128
validations: 100
