from keras.src.trainers.trainer import BaseTrainer as Trainer
