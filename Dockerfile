FROM python:3.13-slim AS build
WORKDIR /src
COPY pyproject.toml README.md ./
COPY healthcheck healthcheck
RUN python -m venv --without-pip /opt/healthcheck \
    && python -m pip --python /opt/healthcheck install --no-cache-dir .

FROM python:3.13-slim
COPY --from=build /opt/healthcheck /opt/healthcheck
RUN useradd --system --uid 999 --home-dir /data healthcheck && install -d -o 999 /data
USER 999
ENV PATH=/opt/healthcheck/bin:$PATH XDG_DATA_HOME=/data
WORKDIR /data
VOLUME /data
ENTRYPOINT ["healthcheck"]
CMD ["daemon"]
