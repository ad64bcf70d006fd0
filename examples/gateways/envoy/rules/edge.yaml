domain: edge
descriptors:
  - key: remote_address
    rate_limit: {unit: minute, requests_per_unit: 600}
  - key: api_key
    rate_limit: {unit: second, requests_per_unit: 10}
  - key: api_key
    value: internal-*
    rate_limit: {unlimited: true}
