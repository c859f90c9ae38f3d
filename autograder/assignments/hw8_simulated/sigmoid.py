"""Ways in which simulated students answer Hw 8's first notebook, rightly and wrongly."""

from autograder.demo.students import Approach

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
    return _variant(label, f"{name}_identity", source, mistake)


def function(label: str, question: str, *lines: str, mistake: str = "") -> Approach:
    return _variant(label, question, "\n    ".join([f"def {ARGUMENTS[question]}:", *lines]), mistake)


def _variant(label: str, question: str, source: str, mistake: str) -> Approach:
    return Approach(label, {f"{question}_answer": source}, {question: mistake} if mistake else {})


RIGHT = (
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

WRONG = (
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
