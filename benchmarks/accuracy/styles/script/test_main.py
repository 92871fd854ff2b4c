import pickle
import unittest

import numpy as np
from sklearn.metrics import roc_auc_score

import main


class Tests(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.df = main.get_data()
        small = cls.df.head(2000)
        cls.X = small.drop(columns=["ID", main.TARGET])
        cls.clf = main.get_model().fit(cls.X, small[main.TARGET])

    def test_1(self):
        self.assertEqual(self.df.shape, (30000, 25))
        self.assertEqual(self.df.isnull().sum().sum(), 0)
        self.assertTrue(all(t.kind in "if" for t in self.df.dtypes))
        self.assertGreaterEqual(self.df.AGE.min(), 18)
        self.assertLess(self.df.AGE.max(), 100)

    def test_2(self):
        self.assertEqual(main.fingerprint(main.three_way(self.df)), main.cfg["split_hash"])

    def test_3(self):
        X = np.arange(100).reshape(-1, 1)
        y = [0] * 50 + [1] * 50
        p = main.get_model().fit(X, y).predict_proba(X)[:, 1]
        self.assertAlmostEqual(roc_auc_score(y, p), 1.0)

    def test_4(self):
        forwards = self.clf.predict_proba(self.X)
        backwards = self.clf.predict_proba(self.X[::-1])
        self.assertTrue(np.allclose(forwards, backwards[::-1]))

    def test_5(self):
        clf2 = pickle.loads(pickle.dumps(self.clf))
        gap = np.abs(clf2.predict_proba(self.X) - self.clf.predict_proba(self.X)).max()
        self.assertLess(gap, 1e-12)
