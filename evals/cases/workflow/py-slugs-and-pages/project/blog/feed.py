from blog.pages import paginate
from blog.slugs import unique_slug


def links(titles, number, size=10):
    slugs = []
    for title in titles:
        slugs.append(unique_slug(title, slugs))
    return [f"/posts/{slug}" for slug in paginate(slugs, number, size).items]
