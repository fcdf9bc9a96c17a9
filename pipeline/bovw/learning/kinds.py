"""The names that `classifiers=` takes."""

from bovw.learning.naive_bayes import NaiveBayes
from bovw.learning.ridge_classifier import RidgeClassifier
from bovw.learning.svm import Svm
from bovw.learning.tuning import Classifier

CLASSIFIERS: dict[str, type[Classifier]] = {"naive_bayes": NaiveBayes, "svm": Svm, "ridge": RidgeClassifier}
