#include "cases.h"
void add_rule_cases(void) {}
