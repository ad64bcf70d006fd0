# Start Tollboard with:  tollboard --config tollboard.yaml
# Each gateway beside this file listens on port 8000, calls Tollboard on 8080,
# and passes what is allowed to a backend on 3000.
policies:
  login:
    limits: [{limit: 2, window: 1m}]
  api:
    limits: [{limit: 10, window: 1s, algorithm: token-bucket, burst: 20}]
  anyone:
    limits: [{limit: 600, window: 1m}]
gateways:
  edge:
    rules:
      - {match: {method: POST, path_prefix: /login}, policy: login, key: [ip]}
      - {match: {path_prefix: /api/}, policy: api, key: ["header:X-Api-Key"]}
      # This also limits clients that forge API keys.
      - {policy: anyone, key: [ip]}
