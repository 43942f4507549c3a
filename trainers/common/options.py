from nativelang.trainers.options import NeuralOptions as NeuralOptions
