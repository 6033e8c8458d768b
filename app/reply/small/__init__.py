"""What a model of under a billion weights needs to hold a conversation. No other model's request comes here."""
