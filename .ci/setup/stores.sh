# shellcheck shell=bash
# pypaimon, which reads our tables and writes one that we read, and Paimon's Java library.
if ! "$TOOLS/stores-venv/bin/python" -c 'import pypaimon' 2>/dev/null; then
	python3 -m venv "$TOOLS/stores-venv"
	"$TOOLS/stores-venv/bin/pip" install -q --disable-pip-version-check pypaimon==2.1.0
fi

export CHRONICLE_TEST_PAIMON_JAR="$TOOLS/paimon-bundle-2.0.0.jar"
if [ ! -f "$CHRONICLE_TEST_PAIMON_JAR" ]; then
	mvn -q -B org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy -Dartifact=org.apache.paimon:paimon-bundle:2.0.0 -DoutputDirectory="$TOOLS"
fi

export CHRONICLE_TEST_PYTHON="$TOOLS/stores-venv/bin/python"
