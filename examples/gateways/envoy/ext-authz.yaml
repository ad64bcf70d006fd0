# Envoy with the rules of ../tollboard.yaml. Run with:  envoy -c ext-authz.yaml
static_resources:
  listeners:
    - address:
        socket_address: {address: 127.0.0.1, port_value: 8000}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: edge
                # Envoy takes the client's address from the connection, not from its headers.
                use_remote_address: true
                route_config:
                  virtual_hosts:
                    - name: site
                      domains: ["*"]
                      routes:
                        - {match: {prefix: /}, route: {cluster: backend}}
                http_filters:
                  - name: envoy.filters.http.ext_authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      # true allows requests while Tollboard cannot be reached.
                      failure_mode_allow: false
                      status_on_error: {code: ServiceUnavailable}
                      # List the headers that rules use. Never list X-Forwarded-Method,
                      # -Host or -Uri: here they would be the client's own.
                      allowed_headers:
                        patterns: [{exact: x-forwarded-for}, {exact: x-api-key}]
                      http_service:
                        server_uri: {uri: "http://127.0.0.1:8080", cluster: tollboard, timeout: 0.25s}
                        path_prefix: /limit/gateway/edge
                        authorization_response:
                          allowed_client_headers_on_success:
                            patterns: [{exact: ratelimit}, {exact: ratelimit-policy}]
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
  clusters:
    - name: backend
      load_assignment:
        cluster_name: backend
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 3000}
    - name: tollboard
      load_assignment:
        cluster_name: tollboard
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 8080}
