FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY client_sdk client_sdk
COPY server server
RUN python -m venv /opt/canvasbus && /opt/canvasbus/bin/pip install --no-cache-dir -c constraints.txt ".[mcp]"

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home canvasbus && install -d -o canvasbus -m 700 /data
COPY --from=build /opt/canvasbus /opt/canvasbus
ENV PATH=/opt/canvasbus/bin:$PATH CANVASBUS_HOST=0.0.0.0 CANVASBUS_DATA=/data CANVASBUS_LOG_FORMAT=json
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=5s --timeout=3s --start-period=20s \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
CMD ["canvasbus", "serve"]
