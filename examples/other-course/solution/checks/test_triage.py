import hashlib
import unittest

import triage


class Biopsies(unittest.TestCase):
    def test_schema(self):
        features, _ = triage.load()
        self.assertTrue(features.stack().between(0, 5000).all())

    def test_split_hash(self):
        folds = triage.split(triage.load()[1])
        digest = hashlib.sha256(folds.to_csv(lineterminator="\n").encode()).hexdigest()
        self.assertEqual(digest, triage.SETTINGS["split_sha256"])
