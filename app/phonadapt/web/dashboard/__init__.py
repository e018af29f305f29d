"""The researcher's pages, at /dashboard."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from phonadapt.web.dashboard import access, actions, money, pages
from phonadapt_analysis.errors import InputError

blueprint = Blueprint("dashboard", __name__, url_prefix="/dashboard")
for part in access, pages, actions, money:
    blueprint.register_blueprint(part.blueprint)
blueprint.before_request(access.guard)
blueprint.after_request(access.add_headers)
blueprint.context_processor(pages.shared_context)


@blueprint.errorhandler(InputError)
def _cannot(error: InputError) -> ResponseReturnValue:
    return render_template("dashboard/message.html", title="That could not be done", lines=[str(error)]), 400


@blueprint.errorhandler(HTTPException)
def _refused(error: HTTPException) -> ResponseReturnValue:
    page = render_template("dashboard/message.html", title=error.name, lines=[error.description])
    return page, error.code or 500
