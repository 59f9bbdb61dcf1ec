# shellcheck shell=bash
# Apache Spark, whose Connect server the tests start on loopback. It needs Java 17 or later.
if [ ! -x "$TOOLS/spark/bin/spark-submit" ]; then
	python3 -m venv "$TOOLS/spark"
	"$TOOLS/spark/bin/pip" install -q --disable-pip-version-check --no-compile pyspark==4.1.2
fi

SPARK_HOME=$(echo "$TOOLS"/spark/lib/python*/site-packages/pyspark)
export SPARK_HOME
