"""Write the second model's embeddings of the vocabulary, after a change to either."""

from pathlib import Path

import numpy as np

from yoro_ros import Grounder
from yoro_ros.grounding import naming

if __name__ == "__main__":
    embeddings = Grounder.load().second_opinion.embed_names(naming.vocabulary())
    np.save(Path(naming.__file__).with_name("vocabulary.npy"), embeddings.astype("<f2"))
