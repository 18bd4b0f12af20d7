#!/usr/bin/env bash
# Start PostgreSQL and MariaDB on sockets in a scratch folder, run the SQL tests against them,
# SQLite and DuckDB, and stop them. Run as root, with Debian's postgresql and mariadb-server:
#
#     uv run tests/rules/on_servers.sh [more arguments for pytest]
set -euo pipefail

tests=$(realpath "$(dirname "$0")")/test_sql.py
programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
work=$(mktemp -d)
servers=()
stop() {
    ((${#servers[@]} == 0)) || kill "${servers[@]}" 2>/dev/null || true
    wait
    rm -rf "$work"
}
trap stop EXIT
chmod 755 "$work"
cd "$work"
install -d -m 700 -o postgres postgres
install -d -m 700 -o mysql mysql

as_postgres=(setpriv --reuid postgres --regid postgres --init-groups)
"${as_postgres[@]}" "$programs/initdb" -D postgres/data -A trust -E UTF8 --locale C.UTF-8 >/dev/null
"${as_postgres[@]}" "$programs/postgres" -D postgres/data -k "$work/postgres" -h '' 2>postgres.log &
servers+=($!)
mysql=(--no-defaults --user=mysql --datadir="$work/mysql/data")
mariadb-install-db "${mysql[@]}" >/dev/null
mariadbd "${mysql[@]}" --socket="$work/mysql/socket" --skip-networking 2>mysql.log &
servers+=($!)

export OPTPOLICY_POSTGRES=$work/postgres OPTPOLICY_MYSQL=$work/mysql/socket
export OPTPOLICY_SQL_RULES=${OPTPOLICY_SQL_RULES:-300}
timeout 60 bash -c 'until [[ -S $OPTPOLICY_MYSQL ]] && pg_isready -qh "$OPTPOLICY_POSTGRES"; do sleep 1; done'
pytest -n0 "$tests" "$@"
