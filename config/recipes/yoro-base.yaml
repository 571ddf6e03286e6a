# yoro-base from ViLT's weights, on the data that --data names. The paper's other recipes extend it.
# Values follow the authors' code, which made the published numbers; comments give the paper's.
task: paper
epochs: 40
batch_size: 512  # paper: 128
device_batch_size: 32
workers: 8
learning_rate: 1e-4
betas: [0.9, 0.98]
weight_decay: 0.01
warm_up: 0.1
schedule: linear
validations: 400  # ten an epoch
paper:
  model: yoro-base
  vilt: dandelin/vilt-b32-mlm
  dropout: 0.1
  l1_weight: 5  # paper: 2
  giou_weight: 2  # paper: 5
  object_text: true
  patch_text: contrastive  # paper: KL throughout

# The keys under `paper`:
#   model                 yoro-base or pseudo-q
#   vilt, detr, bert      Starting weights: a hub name (or NAME@REVISION), a folder or a file.
#                         null is random weights
#   vocabulary            A hub name or folder with an uncased WordPiece vocab.txt
#   shape                 width, layers, heads, mlp_width, short_side, long_side, patch_size,
#                         detection_tokens, add_text_cls
#   dropout, l1_weight, giou_weight    As in the paper
#   object_text           true or false
#   patch_text            contrastive, kl or none
#   tower_rate            The learning rate of pseudo-q's towers, as a share of the rest
#   images                The photographs' folder, where it is not near the annotations
#   held_out              Datasets whose validation and test images pre-training leaves out,
#                         besides the RefCOCO sets'
#   validation_share      The share of images held out where no row is marked val
