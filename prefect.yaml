# The three flows as deployments for a process worker, on a Prefect server of your own:
#
#   prefect worker start --pool confliflow --type process --limit 1
#   CONFLIFLOW_PROJECT=/path/to/project prefect deploy --all
#
# These schedules are used in place of the project's [schedule]. See docs/scheduling.md.
name: confliflow

# The flows are imported from the installed package, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $CONFLIFLOW_PROJECT }}"

definitions:
  common: &common
    parameters:
      project: "{{ $CONFLIFLOW_PROJECT }}"
    work_pool:
      name: confliflow
      job_variables:
        env:
          PREFECT_LOGGING_EXTRA_LOGGERS: confliflow
          # A worker's run loads Prefect before confliflow can switch these off.
          DO_NOT_TRACK: "1"
          PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
          PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"

deployments:
  - <<: *common
    name: daily
    entrypoint: confliflow.flows.pipeline.daily
    schedules:
      - cron: "0 5 * * *"
        timezone: UTC
  - <<: *common
    name: retrain
    entrypoint: confliflow.flows.pipeline.retrain
    schedules:
      - cron: "0 7 * * sun"
        timezone: UTC
  - <<: *common
    name: full
    entrypoint: confliflow.flows.pipeline.full
