# From the repository's root: docker build -f deploy/Dockerfile -t pressrelay .
FROM python:3.11-slim AS build
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends git
RUN pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/pressrelay UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 \
    UV_PYTHON_DOWNLOADS=never
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY . .
# The version comes from git, to which the files that .dockerignore leaves out would be changes.
RUN git ls-files -z --deleted | xargs -0r git update-index --skip-worktree
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.11-slim
# 1000 is most hosts' first user, who can then mount a settings file that nobody else may read.
RUN useradd --uid 1000 --home-dir /var/lib/pressrelay --shell /usr/sbin/nologin pressrelay \
    && install -d -o pressrelay -g pressrelay -m 700 /var/lib/pressrelay
COPY --from=build /opt/pressrelay /opt/pressrelay
ENV PATH=/opt/pressrelay/bin:$PATH PRESSRELAY_HTTP__LISTEN=0.0.0.0:8080
USER 1000
# Holds pressrelay.toml, and beside it the SQLite database.
WORKDIR /var/lib/pressrelay
VOLUME /var/lib/pressrelay
EXPOSE 8080
HEALTHCHECK --timeout=15s --start-period=30s CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['PRESSRELAY_HTTP__LISTEN'].split(':')[-1])); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["pressrelay"]
CMD ["run"]
