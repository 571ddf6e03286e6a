# The first stage of yoro-open: adapt OWL-ViT's image tower to small inputs. It reads the data's
# images and none of its labels. The settings fit a CPU with bf16; on a GPU, raise them all.
task: distil
steps: 440
batch_size: 6
precision: bf16
learning_rate: 8.0e-4
weight_decay: 0
warm_up: 0.03
schedule: linear
clip_norm: 1
validations: 2
keep: last
distil:
  teacher_side: 512
  sides: [288, 288, 288, 288, 352, 352, 352, 352, 448]
  checked_images: 32
  cache: runs/features

# The keys under `distil`. Sides are those of OWL-ViT B/32, and are scaled to other towers.
#   towers                Without `start`: a checkpoint of OWL-ViT or OWLv2. null: OWL-ViT B/32
#   teacher_side          The input size of the published tower, which is the teacher. OWLv2 always
#                         teaches at its own size
#   sides                 The student's input sizes. Each step draws one
#   objects               How many of the teacher's surest detections in an image are taught
#   checked_images        Images kept back, on which the agreement with the teacher is reported
#   prune                 The share of the tower's MLP neurons to leave out first, once
#   frozen_layers         This many lower layers, and the embeddings, do not learn, which is faster
#   max_crop              The most that is cut from each edge of an image, as a share
#   hold_out_one_in       Hold out the same images as `open` does, or the calibration is too hopeful
#   cache                 A folder that keeps the teacher's outputs between runs
