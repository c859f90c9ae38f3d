"""Ways to answer the Titanic notebook, right and wrong. Those that edit different cells combine."""

from autograder.demo.students import Approach

SPLIT = 'test_size=0.25, stratify=titanic["Survived"], random_state=1912'
FIT = "LogisticRegression().fit(X_train, y_train)"
FIT_TRANSFORM = "preprocess.fit_transform(train)"
COUNTS = '["Siblings/Spouses Aboard", "Parents/Children Aboard"]'
FEMALE = '1 / odds_ratios["Sex_male"]'
MATRIX = "confusion_matrix(y_test, y_pred)"
P_TEST = "model.predict_proba(X_test)[:, 1]"
AUC = "roc_auc_score(y_test, p_test)"

IN_PANDAS = """\
typical_age = train.groupby(["Sex", "Pclass"])["Age"].median().rename("typical")


def prepare(rows):
    X = pd.DataFrame({"Age": rows["Age"].fillna(rows.join(typical_age, on=["Sex", "Pclass"])["typical"])})
    X["Fare"] = np.log1p(rows["Fare"].fillna(train["Fare"].median()))
    X["Sex_male"] = rows["Sex"] == "male"
    X["Pclass"] = rows["Pclass"]
    X["Family"] = 1 + rows["Siblings/Spouses Aboard"] + rows["Parents/Children Aboard"]
    return X.astype(float)


X_train, X_test = prepare(train), prepare(test)
for column in ("Age", "Fare"):
    centre, spread = X_train[column].mean(), X_train[column].std()
    X_train[column] = (X_train[column] - centre) / spread
    X_test[column] = (X_test[column] - centre) / spread
"""

CHAINED_INPLACE = """\
def prepare(rows):
    X = pd.get_dummies(rows[["Age", "Fare", "Sex", "Pclass"]], drop_first=True, dtype=float)
    for column in ("Age", "Fare"):
        X[column].fillna(train[column].median(), inplace=True)
        X[column] = (X[column] - train[column].mean()) / train[column].std()
    return X


X_train, X_test = prepare(train), prepare(test)
"""

STATSMODELS = """\
import statsmodels.api as sm

model = sm.Logit(np.asarray(y_train, dtype=float), sm.add_constant(X_train)).fit(disp=False)
intercept, coefficients = model.params["const"], model.params.drop("const")
p_train = model.predict(sm.add_constant(X_train))
"""

OWN_CODE = """\
class MyLogit:
    def fit(self, X, y):
        Z, y = np.c_[np.ones(len(X)), X], np.asarray(y, dtype=float)
        self.beta = np.zeros(Z.shape[1])
        for _ in range(8):
            p = 1 / (1 + np.exp(-Z @ self.beta))
            self.beta -= np.linalg.pinv((Z.T * p * (1 - p)) @ Z) @ Z.T @ (p - y)
        return self

    def predict_proba(self, X):
        p = 1 / (1 + np.exp(-self.beta[0] - np.asarray(X) @ self.beta[1:]))
        return np.c_[1 - p, p]


model = MyLogit().fit(X_train, y_train)
intercept, coefficients = model.beta[0], pd.Series(model.beta[1:], index=X_train.columns)
p_train = model.predict_proba(X_train)[:, [1]]
"""

LIBRARY_METRICS = """\
from sklearn import metrics

accuracy, f1 = metrics.accuracy_score(y_test, y_pred), metrics.f1_score(y_test, y_pred)
precision, recall = metrics.precision_score(y_test, y_pred), metrics.recall_score(y_test, y_pred)
specificity = metrics.recall_score(y_test, y_pred, pos_label=0)
roc_auc = round(metrics.roc_auc_score(y_test, p_test), 3)
"""


def _scaled_by(scaler: str, strategy: str = "median") -> dict[str, str]:
    return {"StandardScaler": scaler, '"median"': f'"{strategy}"'}


RIGHT = (
    Approach(
        "lists only the columns with gaps", {"overview_answer": {".sum()": ".sum().loc[lambda n: n > 0]"}}
    ),
    Approach(
        "rates from a pivot table",
        {
            "survival_rates_answer": {
                'titanic.groupby("Sex")["Survived"].mean()': 'titanic.pivot_table("Survived", "Sex")',
                "pd.Series(rates)": "rates",
            }
        },
    ),
    Approach("seed 42, not stratified", {"split_answer": {SPLIT: "test_size=0.2, random_state=42"}}),
    Approach("a large test set", {"split_answer": {SPLIT: "test_size=0.4, random_state=7"}}),
    Approach(
        "splits in pandas and resets the index",
        {
            "split_answer": "test = titanic.sample(frac=0.3, random_state=3)\n"
            "train, test = titanic.drop(test.index).reset_index(drop=True), test.reset_index(drop=True)\n"
            'y_train, y_test = train["Survived"].to_numpy(), test["Survived"].astype(bool).tolist()'
        },
    ),
    Approach("means and min-max scaling", {"features_answer": _scaled_by("MinMaxScaler", "mean")}),
    Approach("robust scaling", {"features_answer": _scaled_by("RobustScaler")}),
    Approach("ages by group, log fare and family size, in pandas", {"features_answer": IN_PANDAS}),
    Approach(
        "codes women as 1",
        {
            "features_answer": {'drop="first"': 'drop=["male", 3]'},
            "odds_answer": {FEMALE: 'odds_ratios["Sex_female"]'},
        },
    ),
    Approach(
        "keeps every dummy, with a penalty",
        {
            "features_answer": {'drop="first", ': ""},
            "logit_fit_answer": {FIT: "LogisticRegression(C=0.5).fit(X_train, y_train)"},
            "odds_answer": {FEMALE: 'odds_ratios["Sex_female"] / odds_ratios["Sex_male"]'},
        },
    ),
    Approach("almost no penalty", {"logit_fit_answer": {"Regression()": "Regression(C=1e9, max_iter=1000)"}}),
    Approach("a strong penalty", {"logit_fit_answer": {"Regression()": "Regression(C=0.02)"}}),
    Approach(
        "a pipeline",
        {
            "logit_fit_answer": {
                f"model = {FIT}": "from sklearn.pipeline import Pipeline\n\n"
                'model = Pipeline([("logit", LogisticRegression(solver="liblinear"))]).fit(X_train, y_train)',
                "model.intercept_[0]": "model[-1].intercept_",
                "model.coef_": "model[-1].coef_",
            }
        },
    ),
    Approach(
        "statsmodels",
        {
            "logit_fit_answer": STATSMODELS,
            "predictions_answer": {P_TEST: "model.predict(sm.add_constant(X_test))"},
        },
    ),
    Approach("own Newton's method", {"logit_fit_answer": OWN_CODE}),
    Approach(
        "predictions as booleans", {"predictions_answer": {"(p_test >= 0.5).astype(int)": "p_test >= 0.5"}}
    ),
    Approach(
        "a crosstab", {"confusion_counts_answer": {MATRIX: "pd.crosstab(np.array(y_test), np.array(y_pred))"}}
    ),
    Approach("nested lists", {"confusion_counts_answer": {MATRIX: f"{MATRIX}.tolist()"}}),
    Approach("metrics from the library", {"metrics_answer": LIBRARY_METRICS}),
    Approach(
        "a dummy classifier",
        {
            "baseline_answer": "from sklearn.dummy import DummyClassifier\n\n"
            "baseline_accuracy = DummyClassifier().fit(train, y_train).score(test, y_test)"
        },
    ),
)

WRONG = (
    Approach(
        "counts the values that are present",
        {"overview_answer": {"titanic.isna().sum()": "titanic.count()"}},
        {"overview": "wrong count of missing values"},
    ),
    Approach(
        "puts 16-year-olds among the children",
        {"survival_rates_answer": {"right=False, ": ""}},
        {"survival_rates": "age bands closed at the wrong end"},
    ),
    Approach(
        "trains on everyone",
        {"split_answer": {"y_train, y_test =": "train = titanic\ny_train, y_test ="}},
        {"split": "training and test rows overlap"},
    ),
    Approach(
        "fills gaps with a chained inplace, then patches the model's input",
        {
            "features_answer": CHAINED_INPLACE,
            "logit_fit_answer": {"(X_train": "(X_train.fillna(0)"},
            "predictions_answer": {"(X_test": "(X_test.fillna(0)"},
        },
        {"features": "missing values remain"},
    ),
    Approach(
        "fits the scaler on everyone",
        {"features_answer": {FIT_TRANSFORM: "preprocess.fit(titanic).transform(train)"}},
        {"features": "scaler fitted before the split"},
    ),
    Approach(
        "fits the scaler again on the test rows",
        {"features_answer": {"preprocess.transform(test)": "preprocess.fit_transform(test)"}},
        {"features": "scaler fitted again on the test rows"},
    ),
    Approach(
        "does not scale",
        {"features_answer": {", StandardScaler())": ")"}},
        {"features": "column not scaled"},
    ),
    Approach(
        "leaves the outcome among the features",
        {"features_answer": {COUNTS: '["Survived"]'}},
        {"features": "outcome among the features"},
    ),
    Approach(
        "has no intercept",
        {
            "logit_fit_answer": {
                "Regression()": "Regression(fit_intercept=False)",
                "intercept_[0]": "intercept_",
            }
        },
        {"logit_fit": "no intercept"},
    ),
    Approach(
        "fits the model on everyone",
        {
            "logit_fit_answer": {
                ".fit(X_train, y_train)": ".fit(pd.concat([X_train, X_test]), [*y_train, *y_test])"
            }
        },
        {"logit_fit": "model fitted on the test rows"},
    ),
    Approach(
        "compares men with women",
        {"odds_answer": {FEMALE: 'odds_ratios["Sex_male"]'}},
        {"odds": "odds ratio upside down"},
    ),
    Approach(
        "predicts the training rows",
        {
            "predictions_answer": {"X_test": "X_train"},
            "confusion_counts_answer": {"y_test": "y_train"},
            "metrics_answer": {"y_test": "y_train"},
        },
        {"predictions": "scored on the training rows"},
    ),
    Approach(
        "counts the training rows",
        {"confusion_counts_answer": {MATRIX: "confusion_matrix(y_train, np.ravel(p_train) >= 0.5)"}},
        {"confusion_counts": "scored on the training rows"},
    ),
    Approach(
        "transposes the matrix",
        {"confusion_counts_answer": {MATRIX: "confusion_matrix(y_pred, y_test)"}},
        {"confusion_counts": "matrix transposed"},
    ),
    Approach(
        "swaps precision and recall",
        {"metrics_answer": {"precision = tp / (tp + fp)\nrecall =": "recall = tp / (tp + fp)\nprecision ="}},
        {"metrics": "precision and recall swapped"},
    ),
    Approach(
        "takes the AUC of the labels",
        {"metrics_answer": {AUC: "roc_auc_score(y_test, y_pred)"}},
        {"metrics": "AUC from labels"},
    ),
    Approach(
        "guesses that everyone survives",
        {"baseline_answer": {"int(np.mean(y_train) > 0.5)": "1"}},
        {"baseline": "baseline guesses the rarer class"},
    ),
)
