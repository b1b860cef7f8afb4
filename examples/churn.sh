#!/usr/bin/env bash
# Usage: examples/churn.sh FOLDER
#
# From a raw export of a shop's database to a churn model, which then scores a later
# export. No line of the model is edited. docs/init.md explains it.
set -euo pipefail

# Stands in for the database: writes FOLDER/first and FOLDER/later.
python3 "$(dirname "$0")/make_data.py" churn "${1:?give a folder to work in}"
cd "$1"

gnnc init first >churn.gnn
gnnc compile churn.gnn -o churn
./churn train --data first --out run
./churn predict --data later --weights run --out scores
head -n 3 scores/probability.csv
