# docker compose -f configs/serving/compose.yaml up
services:
  serving:
    image: tensorflow/serving:2.20.0
    # The server has no log-in and no encryption, so only this machine may reach it.
    ports:
      - "127.0.0.1:8500:8500" # gRPC
      - "127.0.0.1:8501:8501" # REST
    volumes:
      - ${MODELS:-../../saved_models}:/models:ro
      - ./:/config:ro
    command:
      - --model_config_file=/config/models.config
      - --rest_api_timeout_in_ms=300000
