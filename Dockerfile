FROM python:3.13-slim

ENV TURNLIGHT_DATA_DIR=/data TURNLIGHT_CACHE_DIR=/opt/turnlight-services
# PostgreSQL and Valkey go into the image, so that a container needs no download to start.
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[s3]" \
    && python -c "from launcher.programs import program; program('postgres')" \
    && useradd --uid 1000 turnlight \
    && install --directory --owner turnlight --mode 700 /data

USER turnlight
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["turnlight"]
CMD ["serve", "--host", "0.0.0.0"]
