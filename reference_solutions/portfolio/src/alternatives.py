"""`make alternatives`: the validation numbers behind DECISIONS.md."""

from sklearn.ensemble import HistGradientBoostingClassifier

from src.data import LABEL, load_config, load_data, split
from src.evaluate import evaluate
from src.model import build, predict


def main():
    config = load_config()
    folds = split(load_data(config), config["seed"])
    train, validation = folds["train"], folds["validation"]
    models = {
        "logistic": build(),
        "balanced weights": build().set_params(classifier__class_weight="balanced"),
        "boosting": build().set_params(
            classifier=HistGradientBoostingClassifier(random_state=config["seed"])
        ),
    }
    for name, model in models.items():
        probabilities = predict(model.fit(train.drop(columns=LABEL), train[LABEL]), validation)
        for threshold in (config["threshold"], 0.5):
            print(
                name, "at", threshold, evaluate(validation[LABEL], probabilities, threshold, config["costs"])
            )


if __name__ == "__main__":
    main()
