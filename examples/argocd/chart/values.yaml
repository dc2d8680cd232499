currency: EUR
storage: 1Gi
