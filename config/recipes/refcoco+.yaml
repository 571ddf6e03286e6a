# Fine-tuning on RefCOCO+. MDETR's files mark the words that name each object.
extends: yoro-base
after: pretrain
data:
  - datasets/OpenSource/finetune_refcoco+_train.json
  - datasets/OpenSource/finetune_refcoco+_val.json
  - datasets/OpenSource/finetune_refcoco+_testA.json
  - datasets/OpenSource/finetune_refcoco+_testB.json
epochs: 10  # paper: 40
batch_size: 512  # paper: 128
validations: 100
