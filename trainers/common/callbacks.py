from nativelang.trainers.callbacks import Diverged as Diverged
