# Fine-tuning on RefCOCO. MDETR's files mark the words that name each object.
extends: yoro-base
after: pretrain
data:
  - datasets/OpenSource/finetune_refcoco_train.json
  - datasets/OpenSource/finetune_refcoco_val.json
  - datasets/OpenSource/finetune_refcoco_testA.json
  - datasets/OpenSource/finetune_refcoco_testB.json
epochs: 10  # paper: 40
batch_size: 256  # paper: 128
validations: 100
