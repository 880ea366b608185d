# CodiEsp's shared task in everything. Its coders also coded what a case denies, so these models do too.
include: [codiesp]
cohort: {codes_denied: true}
