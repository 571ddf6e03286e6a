# The first stage of yoro-open: adapt OWL-ViT's image tower to small inputs. It reads the data's
# images and none of its labels, and needs a GPU.
course: distil
steps: 2400
batch_size: 48
learning_rate: 6.0e-4
weight_decay: 0
warm_up: 0.04
schedule: cosine
clip_norm: 1
validations: 4
keep: last
