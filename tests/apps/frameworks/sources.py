"""A small app of each framework. The Django and Flask ones also run."""

DJANGO = {
    "manage.py": """
import os, sys
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site_config.settings")
from django.core.management import execute_from_command_line
execute_from_command_line(sys.argv)
""",
    "site_config/__init__.py": "",
    "site_config/base.py": """
import os
SECRET_KEY = "x"
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "site_config.urls"
API_VERSION = os.environ.get("API_VERSION", "v1")
WITH_LABS = bool(os.environ.get("WITH_LABS"))
""",
    "site_config/settings.py": """
from .base import *
INSTALLED_APPS = ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}}
REST_FRAMEWORK = {"UNAUTHENTICATED_USER": None, "DEFAULT_AUTHENTICATION_CLASSES": []}
""",
    "site_config/urls.py": """
from django.conf import settings
from django.urls import include, path
urlpatterns = [path("", include("shop.urls"))]
if settings.WITH_LABS:
    urlpatterns += [path("labs/", include("shop.urls"))]
""",
    "shop/__init__.py": "",
    "shop/models.py": """
from django.db import models
class Stamped(models.Model):
    created = models.DateTimeField(auto_now_add=True)
    class Meta:
        abstract = True
class Book(Stamped):
    title = models.CharField(max_length=80)
    pages = models.IntegerField(default=0)
    state = models.CharField(max_length=9, choices=[("new", "New"), ("used", "Used")], default="new")
""",
    "shop/urls.py": """
from django.conf import settings
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from rest_framework.routers import SimpleRouter
from . import views
router = SimpleRouter()
router.register("books", views.Books, basename="books")
urlpatterns = [
    path(f"api/{settings.API_VERSION}/", include(router.urls)),
    path("tidy/", views.tidy),
    path("stock/", csrf_exempt(views.stock)),
    path("edit/<int:pk>/", views.Edit.as_view(), name="edit"),
    re_path(r"^year/(?P<year>\\d+)/$", views.year),
    *[path("by-%s/" % each, views.year) for each in ("title", "pages")],
]
""",
    "shop/views.py": """
from django.http import JsonResponse
from django.views.generic import UpdateView
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.response import Response
from .models import Book
class BookSerializer(serializers.ModelSerializer):
    shout = serializers.SerializerMethodField()
    pages = serializers.IntegerField(required=False)
    class Meta:
        model = Book
        fields = ["id", "title", "pages", "state", "created", "shout"]
        read_only_fields = ["pages"]  # which DRF ignores for a declared field
    def get_shout(self, book):
        return book.title.upper()
class Books(viewsets.ModelViewSet):
    queryset = Book.objects.all()
    serializer_class = BookSerializer
    @action(detail=True, url_path="seen")
    def look(self, request, pk):
        book = self.get_object()
        book.pages += 1
        book.save()
        return Response()
class Edit(UpdateView):
    model = Book
    fields = ["title"]
def _sweep():
    Book.objects.all().delete()
def tidy(request):
    _sweep()
    return JsonResponse({})
def stock(request):
    if request.method == "GET":
        return JsonResponse({"count": Book.objects.count()}, status=int(request.GET.get("status", 403)))
    Book.objects.create(title=request.POST.get("title", "by accident"))
    return JsonResponse({})
def year(request, year=0):
    context = {}
    context.update(year=year)
    return JsonResponse(context)
""",
}

FLASK = {
    "blog/__init__.py": """
from flask import Flask
class Config:
    API = "/api"
def create_app():
    app = Flask(__name__, static_folder=None)
    app.config.from_object(Config)
    from blog.posts import bp, comments
    bp.register_blueprint(comments)
    app.register_blueprint(bp, url_prefix=app.config["API"] + "/posts")
    return app
""",
    "blog/posts/__init__.py": """
from flask import Blueprint
bp = Blueprint("posts", __name__, url_prefix="/replaced")
comments = Blueprint("comments", __name__, url_prefix="/<int:post>/comments")
unused = Blueprint("unused", __name__)
from blog.posts import views
""",
    "blog/posts/views.py": """
from flask import request
from flask.views import MethodView
from . import bp, comments, unused
@bp.route("/", methods=["GET", "POST"])
def index():
    if request.method == "POST":
        data = request.get_json()
        db.session.add(data["title"])
        db.session.commit()
    return request.args.get("page", 1, type=int)
@bp.get("/bye")
def bye():
    logout_user()
class Comment(MethodView):
    def get(self, post, key): ...
    def delete(self, post, key): ...
comments.add_url_rule("/<uuid:key>", view_func=Comment.as_view("comment"))
@unused.route("/never")
def never(): ...
""",
}

FASTAPI = {
    "app/__init__.py": "",
    "app/settings.py": """
from pydantic_settings import BaseSettings
class Settings(BaseSettings):
    prefix: str = "/v1"
settings = Settings()
""",
    "app/main.py": """
from fastapi import FastAPI
from app import items
from app.settings import settings
app = FastAPI()
app.include_router(items.router, prefix=settings.prefix)
""",
    "app/items.py": """
from enum import Enum
from typing import Annotated
from fastapi import APIRouter, Depends, Query, Request, UploadFile
from pydantic import BaseModel, Field
type Limit = Annotated[int, Query(le=100)]
router = APIRouter(prefix="/items")
class Size(str, Enum):
    small = "s"
    large = "l"
class Item[T](BaseModel):
    name: str = Field(max_length=20)
    size: Size | None = None
    tags: list[str] = []
def paging(limit: Limit = 10): ...
@router.get("/")
def list_items[T](request: Request, page: Annotated[dict, Depends(paging)], q: str | None = None):
    return f"{page["limit"]}"
@router.put("/{item_id}")
async def put_item(item_id: int, item: Item): ...
@router.post("/{item_id}/photo")
def photo(item_id: int, file: UploadFile): ...
""",
}

RAILS = {
    "config/routes.rb": """
Rails.application.routes.draw do
  root "home#index"
  concern :flagged do
    resource :flag, only: :create
  end
  resources :categories, only: [] do
    resources :posts, shallow: true, except: %i[new edit], concerns: :flagged do
      get :seen, on: :member
      collection { get "recent(/:days)", action: :recent }
    end
  end
  draw :api
  devise_for :users
end
""",
    "config/routes/api.rb": """
namespace :api do
  %w[v1 v2].each { |version| match "#{version}/ping" => "pings#show", via: [:get, :post] }
end
""",
    "db/schema.rb": 'create_table "posts" do |t|\n  t.string "title"\nend\n',
    "app/controllers/posts_controller.rb": """
class PostsController < ApplicationController
  def index
    @posts = Post.where(kind: params[:kind]).reject(&:hidden?)
    options.delete(:kind)
  end
  def seen = mark
  def recent
    return unless request.post?
    Post.delete_all
  end
  def create
    Post.create!(post_params)
  end
  private
  def mark
    @post.update!(seen: true)
  end
  def post_params
    params.require(:post).permit(:title, tags: [])
  end
end
""",
}

LARAVEL = {
    "bootstrap/app.php": """<?php
use Illuminate\\Foundation\\Application;
return Application::configure(basePath: dirname(__DIR__))
    ->withRouting(web: __DIR__.'/../routes/web.php', api: __DIR__.'/../routes/api.php')->create();
""",
    "config/shop.php": "<?php return ['admin' => env('ADMIN_PATH', 'staff')];",
    "routes/web.php": """<?php
use App\\Http\\Controllers\\PhotoController;
Route::prefix(config('shop.admin'))->controller(PhotoController::class)->group(function () {
    Route::get('/tidy/{days?}', 'tidy');
});
""",
    "routes/api.php": """<?php
use App\\Http\\Controllers\\PhotoController;
Route::group(['prefix' => 'v1'], function () {
    Route::apiResource('photo-albums.photos', PhotoController::class)->shallow()->except('update');
});
""",
    "routes/old.php": "<?php Route::get('old', fn () => 1);",
    "app/Http/Controllers/PhotoController.php": """<?php
namespace App\\Http\\Controllers;
use App\\Http\\Requests\\StorePhoto;
class PhotoController {
    public function index() { return Photo::query()->addSelect('id')->get(); }
    public function store(StorePhoto $request) {}
    public function tidy() { Photo::where('old', 1)->delete(); }
}
""",
    "app/Http/Requests/StorePhoto.php": """<?php
namespace App\\Http\\Requests;
class StorePhoto {
    public function rules() { return ['title' => 'required|string|max:40', 'tags.*' => ['integer']]; }
}
""",
}

ASPNET = {
    "Program.cs": """
var app = WebApplication.CreateBuilder(args).Build();
app.MapGroup("/api").MapTodos();
app.MapControllerRoute(name: "default", pattern: "{controller=Home}/{action=Index}/{id?}");
""",
    "Todos.cs": """
public static class Todos {
    public static void MapTodos(this RouteGroupBuilder api) {
        var todos = api.MapGroup("todos").RequireAuthorization();
        todos.MapPost("/", (Todo todo, TodoDb db) => db.Add(todo));
    }
}
public record Todo([Required] string Title, int? Rank);
""",
    "Controllers.cs": """
namespace Shop;
public static class Paths { public const string Base = "api/v2"; }
[ApiController, Route(Paths.Base + "/[controller]")]
public abstract class Api : ControllerBase { [HttpGet("count")] public int Count() => 0; }
public class OrdersController : Api {
    [HttpGet("{id:int}")] public Order Get(int id, bool full = false) => null;
    [HttpGet("/seen")] public async Task Seen() { await _context.SaveChangesAsync(); }
    [NonAction] public void Helper() {}
    private void Hidden() {}
}
public class HomeController : Controller { public IActionResult About() => View(); }
""",
}

STRAPI = {
    "package.json": '{"dependencies": {"@strapi/strapi": "5.0.0"}}',
    "config/api.ts": "export default ({ env }) => ({ rest: { prefix: env('PREFIX', '/v1') } });",
    "src/api/dish/content-types/dish/schema.json": """{"kind": "collectionType",
        "info": {"singularName": "dish", "pluralName": "dishes"},
        "attributes": {"name": {"type": "string", "required": true}}}""",
    "src/api/dish/routes/dish.ts": """
import { factories } from '@strapi/strapi';
export default factories.createCoreRouter('api::dish.dish', { except: ['delete', 'update'] });
""",
    "src/api/dish/routes/01-own.js": """
module.exports = { routes: [{ method: 'GET', path: '/dishes/:id(\\\\d+)/like', handler: 'dish.like' }] };
""",
    "src/api/dish/controllers/dish.js": """
module.exports = createCoreController('api::dish.dish', ({ strapi }) => ({
  async like(ctx) { await strapi.documents('api::dish.dish').update({ documentId: ctx.params.id }); },
}));
""",
}

EXPRESS = {
    "tsconfig.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["src/*"]}}, /* note */}',
    "src/server.ts": """
import App from './app';
import { Users } from '@/users';
new App([new Users()]);
""",
    "src/app.ts": """
import express from 'express';
import fs from 'fs';
export default class App {
  app = express();
  constructor(routes) {
    routes.forEach((each) => this.app.use(process.env.PREFIX || '/api', each.router));
    for (const file of fs.readdirSync(`${__dirname}/more`)) {
      this.app.use(`/${file.replace('.js', '')}`, require(`./more/${file}`));
    }
    this.app.get('view engine');
  }
}
""",
    "src/users.ts": """
import { Router } from 'express';
import { z } from 'zod';
const validate = (schema) => (req, res, next) => next(schema.parse(req.body));
const caught = (handler) => (req, res, next) => handler(req, res).catch(next);
export class Users {
  public router = Router();
  constructor(private path = '/users') {
    this.router.route(this.path)
      .get((req, res) => { const { page } = req.query; })
      .post(validate(z.object({ name: z.string(), age: z.number().optional() })), (req, res) => {});
    this.router.get(`${this.path}/:id/bye`, caught(async (req, res) => { await User.deleteOne({}); }));
  }
}
""",
    "src/more/files.js": """
const router = (module.exports = require('express').Router());
router.get(['/', '/:name?/raw'], (req, res) => crypto.createHash('md5').update('x'));
""",
}

APPS = {
    "Django": DJANGO,
    "Flask": FLASK,
    "FastAPI": FASTAPI,
    "Rails": RAILS,
    "Laravel": LARAVEL,
    "ASP.NET": ASPNET,
    "Strapi": STRAPI,
    "Express": EXPRESS,
}

DJANGO_APPS = {
    "manage.py": """
import os, sys
from django.core.management import execute_from_command_line
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
execute_from_command_line(sys.argv)
""",
    "settings.py": "SECRET_KEY = 'x'\nROOT_URLCONF = 'urls'\nINSTALLED_APPS = ['shop']\n",
    "urls.py": """
from django.apps import apps
from django.urls import include, path
from shop import registry
urlpatterns = [path("", include(list(apps.get_app_config("shop").urls()))), *registry]
for each in ("shop", "django.contrib.sites"):
    if apps.is_installed(each):
        urlpatterns.append(path(f"with-{each}/", lambda request: 1))
""",
    "shop/__init__.py": "registry = []",
    "shop/models.py": """
from django.db import models
class Base(models.Model):
    class Meta:
        abstract = True
class Book(Base): pass
class Note(models.Model): pass
""",
    "shop/apps.py": """
from django.apps import AppConfig
from django.urls import path
from django.utils.module_loading import autodiscover_modules
from shop import registry
class First:
    def urls(self):
        yield path("a/", lambda request: 1)
        yield from super().urls()
class Second:
    def urls(self):
        return [path(self.second, lambda request: 1)]
class ShopConfig(First, Second, AppConfig):
    name = "shop"
    def ready(self):
        from shop.models import Base
        self.__dict__["second"] = "b/"
        autodiscover_modules("hooks")
        for model in self.get_models():
            if issubclass(model, Base):
                registry.append(path(f"{model._meta.model_name}/log/", lambda request: 1))
""",
    "shop/hooks.py": """
from django.urls import path
from shop import registry
registry.append(path("hooked/", lambda request: 1))
""",
    "shop/spare.py": "from django.urls import path\nspare = [path('spare/', lambda request: 1)]",
}
