# Fine-tuning on ReferItGame, in the unc split that the authors' code reads. Most other papers use
# the Berkeley split: for that, give --data "datasets/refclef/refs(berkeley).p".
extends: yoro-base
after: pretrain
data: datasets/refclef/refs(unc).p
