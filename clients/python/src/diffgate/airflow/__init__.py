"""Gates an Airflow DAG on a diff. Needs the extra diffgate[airflow]."""

from diffgate.airflow._hook import DiffgateHook
from diffgate.airflow._operator import DiffgateOperator, DiffgateSuiteOperator

__all__ = ["DiffgateHook", "DiffgateOperator", "DiffgateSuiteOperator"]
