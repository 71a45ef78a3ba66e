/* OTLP's protobuf. */
#pragma once

#include "output/export/books.h"
#include "output/export/otlp/config.h"
#include "output/export/outbox.h"

/* Adds each account to the outbox as one resource. */
void otlp_encode(const struct books *books, const struct otlp_config *config,
                 struct outbox *outbox);
/* How many points a successful response says were not accepted. */
uint64_t otlp_rejected(const uint8_t *response, size_t size);
