.PHONY: installer reproduce test
UV ?= uv

installer:
	$(UV) sync --locked

reproduce: installer ## Reconstruit tous les résultats
	@$(UV) run octroi --config config.yaml

test: installer
	@$(UV) run pytest
