"""The course's data sets. All of them load offline, and each loader names its source."""

from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parent
DEFAULT = "default payment next month"


def load_titanic() -> pd.DataFrame:
    """The Titanic's passengers, missing values included.

    Source: OpenML data set 40945, by Frank E. Harrell Jr. and Thomas Cason. Public.
    """
    return pd.read_csv(FOLDER / "titanic.csv")


def load_credit() -> pd.DataFrame:
    """Credit-card clients of a bank in Taiwan, 2005. The outcome is the column named by `DEFAULT`.

    Source: I-Cheng Yeh, "Default of Credit Card Clients", UCI Machine Learning Repository, CC BY 4.0;
    described by Yeh and Lien (2009). The undocumented codes of EDUCATION and MARRIAGE are left in.
    """
    return pd.read_csv(FOLDER / "credit_default.csv.gz")


def load_car_or_bus() -> pd.DataFrame:
    """Intercity travellers who went by car (`car` is 1) or by bus, with each mode's time in minutes.

    `time_saved` is bus time minus car time. The sample is choice-based, so its share of drivers
    is not the population's. Source: Greene and Hensher (1997), statsmodels' `modechoice`. Public domain.
    """
    from statsmodels.datasets import modechoice

    trips = modechoice.load_pandas().data.set_index("individual")
    bus, car = trips[trips["mode"] == 3], trips[trips["mode"] == 4]
    travellers = pd.DataFrame({"bus_time": bus.invt + bus.ttme, "car_time": car.invt + car.ttme})
    travellers["time_saved"] = travellers.bus_time - travellers.car_time
    travellers["car"] = car.choice.astype(int)
    return travellers[bus.choice + car.choice == 1].reset_index(drop=True)


def load_spector() -> pd.DataFrame:
    """Whether a student's grade improved (GRADE), given GPA, a pre-test (TUCE) and a teaching method (PSI).

    Source: Spector and Mazzeo (1980), statsmodels' `spector`, which has it by the author's permission.
    """
    from statsmodels.datasets import spector

    return spector.load_pandas().data.astype({"PSI": int, "GRADE": int})


def load_iris() -> pd.DataFrame:
    """Four measurements, in centimetres, of iris flowers of three species.

    Source: Fisher (1936), from scikit-learn.
    """
    from sklearn import datasets

    iris = datasets.load_iris()
    flowers = pd.DataFrame(iris.data, columns=["sepal_length", "sepal_width", "petal_length", "petal_width"])
    return flowers.assign(species=iris.target_names[iris.target])


def load_us_quarters() -> pd.DataFrame:
    """US quarterly series, with real GDP `growth` in percent and whether it `falls_next` quarter.

    `cpi` is that of the next quarter's first month, so lag it, `infl` and `realint` before forecasting.
    The series are revised, not as first published. Source: FRED and the Bureau of Labor Statistics,
    statsmodels' `macrodata`. Public domain.
    """
    from statsmodels.datasets import macrodata

    series = macrodata.load_pandas().data
    year, quarter = series.pop("year").astype(int), series.pop("quarter").astype(int)
    series.index = pd.PeriodIndex.from_fields(year=year, quarter=quarter, freq="Q").rename("quarter")
    series["growth"] = 100 * series.realgdp.pct_change()
    series["falls_next"] = (series.growth.shift(-1) < 0).astype(int)
    # The first quarter has no growth, and the last has no next quarter.
    return series.iloc[1:-1].copy()


def load_bank_calls() -> pd.DataFrame:
    """A Portuguese bank's sales calls of May 2008 to December 2009, in order, with their codes as published.

    Source: Moro, Rita and Cortez, "Bank Marketing", UCI Machine Learning Repository, CC BY 4.0;
    described by Moro, Cortez and Rita (2014).
    """
    return pd.read_csv(FOLDER / "bank_calls.csv.gz")


def load_bank_clients() -> pd.DataFrame:
    """The clients whom that bank called in 2010, shuffled, with only what was known before the call.

    The index is a client number that we made up. The source is that of `load_bank_calls`.
    """
    return pd.read_csv(FOLDER / "bank_clients.csv.gz", index_col="client")
