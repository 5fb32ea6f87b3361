"""Training the HOG-SVM detector, which takes no gradient steps."""
