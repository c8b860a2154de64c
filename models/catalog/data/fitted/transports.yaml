transports: {}
