#include "watch/scene.h"

#include <event2/event.h>

void scene_check(struct scene *scene, int status, const struct error *error)
{
    if (status >= 0 || scene->status < 0)
        return;
    scene->status = status;
    scene->error = *error;
    event_base_loopbreak(scene->loop);
}
