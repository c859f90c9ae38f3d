"""Hw 8's simulated students and their answers, for `course demo`, the benchmark and the tests."""

from autograder.demo import students
from autograder.demo.students import Approach, Character

# The sigmoid notebook.

FALSE_STEP, NO_WORK = "a step does not follow", "no working shown"
OVERFLOW, BROADCAST = "no guard against overflow or log 0", "a column broadcast against a vector"
ARGUMENTS = {
    "sigmoid_code": "sigmoid(z)",
    "loss_code": "log_loss(beta, X, y)",
    "gradient_code": "gradient(beta, X, y)",
    "weighted_gradient_code": "weighted_gradient(beta, X, y, cost)",
}


def derivation(label: str, name: str, *lines: str, mistake: str = "") -> Approach:
    body = "".join(f"        {line},\n" for line in lines)
    source = f"with as_written():\n    {name}_steps = chain(\n{body}    )"
    return _approach(label, f"{name}_identity", source, mistake)


def function(label: str, question: str, *lines: str, mistake: str = "") -> Approach:
    return _approach(label, question, "\n    ".join([f"def {ARGUMENTS[question]}:", *lines]), mistake)


def _approach(label: str, question: str, source: str, mistake: str) -> Approach:
    return Approach(label, {f"{question}_answer": source}, {question: mistake} if mistake else {})


SIGMOID_RIGHT = (
    derivation(
        "multiplies by exp(x), then writes 1 as exp(0)",
        "share",
        "1 / (1 + exp(-x))",
        "exp(x) / (exp(x) + 1)",
        "exp(x) / (exp(x) + exp(0))",
    ),
    derivation(
        "proves the share backwards",
        "share",
        "exp(x) / (exp(x) + exp(0))",
        "(exp(x) / exp(x)) / (exp(x) / exp(x) + exp(0) / exp(x))",
        "1 / (1 + exp(-x))",
        "f(x)",
    ),
    derivation(
        "uses the quotient rule",
        "derivative",
        "Derivative(f(x), x)",
        "Derivative(exp(x) / (exp(x) + 1), x)",
        "(exp(x) * (exp(x) + 1) - exp(x) * exp(x)) / (exp(x) + 1) ** 2",
        "exp(x) / (exp(x) + 1) - (exp(x) / (exp(x) + 1)) ** 2",
        "f(x) * (1 - f(x))",
    ),
    derivation(
        "proves the symmetry from the share",
        "symmetry",
        "1 - f(x)",
        "1 - exp(x) / (exp(x) + 1)",
        "1 / (exp(x) + 1)",
        "f(-x)",
    ),
    derivation(
        "writes the loss in the score first",
        "gradient",
        "Derivative(J, beta_j)",
        "mean(Derivative(log(1 + exp(z_i)) - y_i * z_i, beta_j))",
        "mean((exp(z_i) / (1 + exp(z_i)) - y_i) * x_ij)",
        "mean((p_i - y_i) * x_ij)",
    ),
    derivation(
        "proves tanh from the right",
        "tanh",
        "2 * f(2 * x) - 1",
        "2 * exp(x) / (exp(x) + exp(-x)) - 1",
        "(exp(x) - exp(-x)) / (exp(x) + exp(-x))",
        "tanh(x)",
    ),
    derivation(
        "multiplies out before differentiating",
        "second_derivative",
        "Derivative(f(x), x, 2)",
        "Derivative(f(x) - f(x) ** 2, x)",
        "Derivative(f(x), x) - 2 * f(x) * Derivative(f(x), x)",
        "f(x) * (1 - f(x)) * (1 - 2 * f(x))",
    ),
    function("codes the plain sigmoid", "sigmoid_code", "return 1 / (1 + np.exp(-z))"),
    function("codes the sigmoid by tanh", "sigmoid_code", "return (1 + np.tanh(z / 2)) / 2"),
    function("codes the sigmoid by logaddexp", "sigmoid_code", "return np.exp(-np.logaddexp(0, -z))"),
    function("clips the score", "sigmoid_code", "return 1 / (1 + np.exp(-np.clip(z, -30, 30)))"),
    function(
        "clips the probabilities",
        "loss_code",
        "p = np.clip(sigmoid(X @ beta), 1e-15, 1 - 1e-15)",
        "return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))",
    ),
    function(
        "adds an epsilon inside the logs",
        "loss_code",
        "p = sigmoid(X @ beta)",
        "return -np.mean(y * np.log(p + 1e-8) + (1 - y) * np.log(1 - p + 1e-8))",
    ),
    function(
        "returns the gradient as a column",
        "gradient_code",
        "return (X.T @ (sigmoid(X @ beta) - y) / len(y)).reshape(-1, 1)",
    ),
    function(
        "loops over the coefficients",
        "gradient_code",
        "return [np.mean((sigmoid(X @ beta) - y) * column) for column in X.T]",
    ),
    function(
        "keeps the two classes apart",
        "weighted_gradient_code",
        "p = sigmoid(X @ beta)",
        "return X.T @ ((1 - y) * p - cost * y * (1 - p)) / len(y)",
    ),
)

SIGMOID_WRONG = (
    derivation("restates the share", "share", "f(x)", "exp(x) / (exp(x) + exp(0))", mistake=NO_WORK),
    derivation(
        "stops before exp(0)",
        "share",
        "f(x)",
        "1 / (1 + exp(-x))",
        "exp(x) / (exp(x) + 1)",
        mistake="chain does not join the two sides",
    ),
    derivation(
        "drops a sign in the chain rule",
        "derivative",
        "Derivative(f(x), x)",
        "-exp(-x) / (1 + exp(-x)) ** 2",
        "f(x) * (exp(-x) / (1 + exp(-x)))",
        "f(x) * (1 - f(x))",
        mistake=FALSE_STEP,
    ),
    derivation(
        "pads the symmetry",
        "symmetry",
        "1 - f(x)",
        "1 * (1 - f(x)) + 0",
        "f(-x) + x - x",
        "f(-x)",
        mistake=NO_WORK,
    ),
    derivation(
        "loses the minus of log(1 - p)",
        "gradient",
        "Derivative(J, beta_j)",
        "mean((-y_i / p_i - (1 - y_i) / (1 - p_i)) * p_i * (1 - p_i) * x_ij)",
        "mean((p_i - y_i) * x_ij)",
        mistake=FALSE_STEP,
    ),
    derivation(
        "forgets to double the exponent",
        "tanh",
        "tanh(x)",
        "(1 - exp(-x)) / (1 + exp(-x))",
        "2 * f(2 * x) - 1",
        mistake=FALSE_STEP,
    ),
    derivation(
        "only multiplies out the second derivative",
        "second_derivative",
        "Derivative(f(x), x, 2)",
        "f(x) - 3 * f(x) ** 2 + 2 * f(x) ** 3",
        "f(x) * (1 - f(x)) * (1 - 2 * f(x))",
        mistake=NO_WORK,
    ),
    function("lets exp overflow", "sigmoid_code", "return np.exp(z) / (1 + np.exp(z))", mistake=OVERFLOW),
    function(
        "flips the exponent",
        "sigmoid_code",
        "return 1 / (1 + np.exp(z))",
        mistake="sign of the exponent flipped",
    ),
    function(
        "takes the log of 0",
        "loss_code",
        "p = sigmoid(X @ beta)",
        "return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))",
        mistake=OVERFLOW,
    ),
    function(
        "returns the mean log-likelihood",
        "loss_code",
        "return np.mean(y * (X @ beta) - np.logaddexp(0, X @ beta))",
        mistake="minus sign missing",
    ),
    function(
        "sums the losses",
        "loss_code",
        "return np.sum(np.logaddexp(0, X @ beta) - y * (X @ beta))",
        mistake="1/N missing",
    ),
    function(
        "broadcasts in the loss",
        "loss_code",
        "z = X @ beta.reshape(-1, 1)",
        "return np.mean(np.logaddexp(0, z) - y * z)",
        mistake=BROADCAST,
    ),
    function(
        "sums the gradient", "gradient_code", "return X.T @ (sigmoid(X @ beta) - y)", mistake="1/N missing"
    ),
    function(
        "subtracts the wrong way round",
        "gradient_code",
        "return X.T @ (y - sigmoid(X @ beta)) / len(y)",
        mistake="y − p in place of p − y",
    ),
    function(
        "keeps the 2 of least squares",
        "gradient_code",
        "return 2 * X.T @ (sigmoid(X @ beta) - y) / len(y)",
        mistake="a stray factor 2",
    ),
    function(
        "puts y inside the sigmoid",
        "gradient_code",
        "return X.T @ (1 / (1 + np.exp(-(X @ beta - y)))) / len(y)",
        mistake="y inside the sigmoid",
    ),
    function(
        "broadcasts in the gradient",
        "gradient_code",
        "return X.T @ (sigmoid(X @ beta).reshape(-1, 1) - y) / len(y)",
        mistake=BROADCAST,
    ),
    function(
        "leaves out the intercept",
        "gradient_code",
        "return X[:, 1:].T @ (sigmoid(X @ beta) - y) / len(y)",
        mistake="no intercept",
    ),
    function(
        "multiplies only y by the cost",
        "weighted_gradient_code",
        "return X.T @ (sigmoid(X @ beta) - cost * y) / len(y)",
        mistake="cost applied to y alone",
    ),
    function(
        "weights the wrong class",
        "weighted_gradient_code",
        "return X.T @ (np.where(y == 0, cost, 1) * (sigmoid(X @ beta) - y)) / len(y)",
        mistake="cost on the wrong class",
    ),
    function(
        "takes a weighted average",
        "weighted_gradient_code",
        "weights = np.where(y == 1, cost, 1)",
        "return X.T @ (weights * (sigmoid(X @ beta) - y)) / weights.sum()",
        mistake="divided by the total weight",
    ),
)


# The Titanic notebook. Approaches that edit different cells combine.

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

FILLS_A_COPY = """\
def prepare(rows):
    X = pd.get_dummies(rows[["Age", "Fare", "Sex", "Pclass"]], drop_first=True, dtype=float)
    for column in ("Age", "Fare"):
        X[column].fillna(train[column].median())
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


TITANIC_RIGHT = (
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

TITANIC_WRONG = (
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
        "does not keep the filled column, then patches the model's input",
        {
            "features_answer": FILLS_A_COPY,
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


# A written answer takes one sentence from every group: right, half right, wrong or none. The numbers are
# those of the reference solution, so they are wrong for a student who split the data otherwise.

WRITTEN = {
    "gradient_in_words": (
        (
            "**(a)** A coefficient moves the score, that moves the probability, and that moves the loss.",
            r"(a) The chain is $\beta_j \to z_i \to p_i \to L$.",
            "a) We use the chain rule.",
        ),
        (
            "The sigmoid's slope $p(1-p)$ cancels the denominator that the logarithms give.",
            "Differentiating the logs puts $p(1-p)$ below the line, and the sigmoid puts it above.",
            "A lot of terms cancel, which leaves error times input.",
        ),
        (
            "\n\n**(b)** Both errors are negative, so a step against the gradient raises $\\beta_j$.",
            "\n\n(b) Both push the coefficient up, since $p - y < 0$ and we step downhill.",
            "\n\nb) The first borrower pushes it up, and the second pushes it down.",
        ),
        ("The borrower with $p = 0.1$ pushes nine times as hard.", "The worse prediction pushes harder.", ""),
        (
            "\n\n**(c)** The errors sum to zero, so the mean prediction equals the share who defaulted.",
            "\n\n(c) The errors add up to zero.",
            "\n\nc) Every prediction is then right.",
        ),
    ),
    "findings": (
        (
            "Sex mattered most: 73% of the women lived, against 19% of the men.",
            "Women survived at a rate of 0.73, and men at only 0.19.",
            "Women did much better than men.",
        ),
        (
            "Survival fell from 62% in first class to 26% in third, and 57% of the children lived.",
            "The rates by class were 0.62, 0.43 and 0.26, and children (0.57) did better than adults (0.39).",
            "Rich passengers and children were saved first.",
        ),
        (
            "The plot adds that only half of the women in third class survived.",
            "The histogram shows that the advantage is mostly below the age of five.",
            "",
        ),
        (
            "Age is missing for 263 people, who may not be typical.",
            "There are missing values, but they do not matter.",
            "",
        ),
    ),
    "odds_in_words": (
        (
            "A woman's odds of survival were about 10 times those of a man who was alike in all else.",
            "Holding the rest fixed, being female multiplies the odds by 10.",
            "Women were 10 times as likely to survive.",
        ),
        (
            "Other things equal, the odds in third class were 0.15 times those in first.",
            "Second class has 0.37 times the odds of first class, and third class 0.15 times.",
            "Class has a negative effect.",
        ),
        (
            "\n\nOne unit of age is a standard deviation, 12.8 years, and it multiplies the odds by 0.65.",
            "\n\nEach year of age multiplies the odds by 0.65.",
        ),
        (
            "Odds are not probabilities: a chance of 20% becomes 71%, not 200%.",
            "A ratio of odds is not a ratio of probabilities, which cannot pass 1.",
            "",
        ),
    ),
    "four_counts": (
        ("My test set has 328 passengers, of whom 125 survived.",),
        (
            "\n\nThe 175 **true negatives** are passengers who died, and for whom the model predicted death.",
            "\n\nThe 175 true negatives died, as the model said they would.",
        ),
        (
            "\n\nThe 28 **false positives** died, although the model predicted survival."
            "\n\nThe 30 **false negatives** survived, although the model predicted death.",
            "\n\nThe 28 false positives were predicted to live but died."
            "\n\nThe 30 false negatives were predicted to die but lived.",
            "\n\nThe 30 false positives survived, but the model predicted death."
            "\n\nThe 28 false negatives died, but the model predicted survival.",
        ),
        (
            "\n\nThe 95 **true positives** are passengers who survived, as the model predicted.",
            "\n\nTrue positives are the cases where both the label and the prediction are 1.",
        ),
        (
            "\n\nMy precision of 0.77 means that 95 of the 123 predicted survivors did survive, "
            "and my recall of 0.76 means that the model found 95 of the 125 survivors.",
            "\n\nMy precision of 77% means that the model is precise, and my recall of 76% is also good.",
        ),
        (
            "\n\nThe baseline gets 203 passengers right and my model gets 270, so the features help.",
            "\n\nAlways predicting death is right for 62%, and my model for 82%.",
            "",
        ),
    ),
    "worse_error": (
        (
            "An officer gives extra help to those predicted to die. A false positive gets no help and dies, "
            "while a false negative only wastes a steward's time. So the false positive is worse.",
            "An insurer sells cheap cover to likely survivors. A false positive costs a whole claim, "
            "and a false negative one lost sale, so false positives matter more.",
            "False positives are worse, because they give false hope.",
        ),
        (
            "The threshold should go up: my 28 false positives would fall, and the 30 false negatives rise.",
            "I would raise the threshold.",
            "The threshold should go down, to make fewer errors.",
        ),
    ),
}


# The class.

ASSIGNMENT = "hw8"
FOLLOWED_BY = "lab1_from_scratch"
RIGHT = (*SIGMOID_RIGHT, *TITANIC_RIGHT)
WRONG = (*SIGMOID_WRONG, *TITANIC_WRONG)
CAST = (
    Character("reference"),
    Character("statsmodels", ("statsmodels", "uses the quotient rule", "codes the sigmoid by tanh")),
    Character(
        "pipeline", ("a pipeline", "seed 42, not stratified", "a crosstab", "proves the share backwards")
    ),
    Character(
        "Colab",
        ("ages by group, log fare and family size, in pandas", "clips the probabilities"),
        (students.delete_test, students.save_in_colab),
        ("Copy of 1_sigmoid.ipynb", "Copy of 2_titanic.ipynb"),
    ),
    Character(
        "pasted",
        ("own Newton's method", "takes the log of 0"),
        (students.paste_into_new_notebook,),
        ("part one.ipynb", "hw8_final.ipynb"),
    ),
    Character(
        "duplicated",
        ("transposes the matrix", "lets exp overflow"),
        (students.duplicate_answer, students.duplicate_test),
    ),
    Character(
        "leaky", ("fits the scaler again on the test rows", "counts the training rows", "takes the log of 0")
    ),
    Character(
        "hasty",
        (
            "restates the share",
            "sums the gradient",
            "takes the log of 0",
            "transposes the matrix",
            "takes the AUC of the labels",
        ),
    ),
    Character("code only", ("drops a sign in the chain rule", "swaps precision and recall"), writes=False),
    Character("one notebook", ("subtracts the wrong way round",), file_names=("1_sigmoid.ipynb",)),
    Character("blank", codes=False, writes=False),
    Character("PDF", is_pdf=True),
    Character("absent", file_names=()),
)
