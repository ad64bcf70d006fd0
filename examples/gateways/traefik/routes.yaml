# While Tollboard cannot be reached, clients get 500: forwardAuth cannot fail open.
# Clients see the RateLimit headers only with a 429; the backend always does.
http:
  routers:
    site:
      rule: PathPrefix(`/`)
      middlewares: [tollboard]
      service: backend
  middlewares:
    tollboard:
      forwardAuth:
        address: http://127.0.0.1:8080/limit/gateway/edge
        # Traefik then writes every X-Forwarded- header itself.
        trustForwardHeader: false
        authResponseHeaders: [RateLimit, RateLimit-Policy]
  services:
    backend:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
