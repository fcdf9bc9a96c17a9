"""The names that `classifiers=` takes."""

from bovw.learning.classifiers.naive_bayes import NaiveBayes
from bovw.learning.classifiers.ridge import RidgeClassifier
from bovw.learning.classifiers.svm import Svm
from bovw.learning.classifiers.tuning import Classifier

CLASSIFIERS: dict[str, type[Classifier]] = {"naive_bayes": NaiveBayes, "svm": Svm, "ridge": RidgeClassifier}
