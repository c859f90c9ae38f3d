import pytest
import statsmodels.api as sm

from binclass import data


def test_titanic_is_complete():
    titanic = data.load_titanic()
    assert ",".join(titanic) == (
        "Survived,Pclass,Name,Sex,Age,Siblings/Spouses Aboard,Parents/Children Aboard,Fare"
    )
    assert (len(titanic), titanic.Survived.sum()) == (1309, 500)
    assert titanic.isna().sum().loc[lambda count: count > 0].to_dict() == {"Age": 263, "Fare": 1}


def test_credit_is_the_uci_file():
    credit = data.load_credit()
    assert credit.shape == (30_000, 25)
    assert list(credit)[:7] == ["ID", "LIMIT_BAL", "SEX", "EDUCATION", "MARRIAGE", "AGE", "PAY_0"]
    assert credit[data.DEFAULT].sum() == 6636
    assert credit.LIMIT_BAL.sum() == 5_024_529_680
    assert credit.drop(columns="ID").sum().sum() == 14_071_110_217
    assert (credit.SEX == 1).sum() == 11_888
    assert set(credit.EDUCATION) == set(range(7))
    assert set(credit.MARRIAGE) == set(range(4))


def test_car_or_bus_gives_the_known_logit():
    trips = data.load_car_or_bus()
    assert (len(trips), trips.car.sum()) == (89, 59)
    fit = sm.Logit(trips.car, sm.add_constant(trips.time_saved)).fit(disp=False)
    assert list(fit.params) == pytest.approx([-0.0904, 0.00942], rel=1e-3)


def test_spector_gives_the_known_logit():
    spector = data.load_spector()
    fit = sm.Logit(spector.GRADE, sm.add_constant(spector.drop(columns="GRADE"))).fit(disp=False)
    assert list(fit.params) == pytest.approx([-13.021, 2.826, 0.095, 2.379], abs=1e-3)


def test_iris_has_fifty_of_each_species():
    assert list(data.load_iris().species.value_counts()) == [50, 50, 50]


def test_us_quarters_look_one_quarter_ahead():
    quarters = data.load_us_quarters()
    assert (len(quarters), quarters.falls_next.sum()) == (201, 28)
    assert list(quarters.falls_next[:-1]) == list(quarters.growth[1:] < 0)
