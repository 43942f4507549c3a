# The JSON service for n-gram models.
FROM python:3.11-slim AS build
RUN python -m venv --without-pip /opt/nativelang
WORKDIR /source
COPY . .
RUN pip --python /opt/nativelang install --no-cache-dir --no-compile -c constraints.txt .
# The container cannot write here, so make now the bytecode of whatever the service imports.
# Numba's machine code suits only one processor, so `serve` compiles that before it listens.
RUN /opt/nativelang/bin/python -c "from nativelang import Identifier; \
from nativelang.serving.server import warm_up; warm_up(Identifier.from_pretrained('learner'))"

FROM python:3.11-slim
COPY --from=build /opt/nativelang /opt/nativelang
ENV PATH=/opt/nativelang/bin:$PATH NATIVELANG_CACHE=/tmp/nativelang
USER 10001:10001
EXPOSE 7860
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:7860/health')"]
ENTRYPOINT ["nativelang", "serve", "--no-page", "--host", "0.0.0.0", "--port", "7860"]
CMD ["learner"]
