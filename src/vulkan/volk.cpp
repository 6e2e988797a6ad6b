// Distributions ship volk as source, to be compiled once into its user.
#include <volk.c>  // NOLINT(bugprone-suspicious-include)
