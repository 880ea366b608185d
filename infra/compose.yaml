# MLflow on PostgreSQL, and an S3 store for its artifacts, a DVC remote and a cluster. docs/sharing.md starts it.
name: icdlab

x-s3-login: &s3-login
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose one}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?choose one}

x-mlflow: &mlflow
  build: {context: .., dockerfile: infra/Dockerfile, target: mlflow}
  environment:
    <<: *s3-login
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_DEFAULT_REGION: us-east-1
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose one}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow], interval: 3s, retries: 20}

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway asks for a login, so the rest stays on the container's loopback.
    command: server -dir=/data -ip=127.0.0.1 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0 -volume.max=0
      -master.volumeSizeLimitMB=1024 -master.telemetry=false
    environment: *s3-login
    volumes: [s3:/data]
    ports: ["127.0.0.1:8333:8333"]

  buckets:
    <<: *mlflow
    restart: on-failure
    depends_on: [s3]
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        for name in {"mlflow", "dvc", "cluster"} - {b["Name"] for b in s3.list_buckets()["Buckets"]}:
            s3.create_bucket(Bucket=name)

  mlflow:
    <<: *mlflow
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
      buckets: {condition: service_completed_successfully}
    command: mlflow server --host=0.0.0.0 --backend-store-uri=postgresql+psycopg2://mlflow@postgres/mlflow
      --artifacts-destination=s3://mlflow
    ports: ["127.0.0.1:5000:5000"]

volumes:
  postgres:
  s3:
